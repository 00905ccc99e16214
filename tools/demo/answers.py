"""How the made-up students answer lesson 03. In each list, the first answer is right."""

STEM = "03_traffic_model"
SUMMARY = (
    "tokens = pd.Series(tokens)\n"
    "return {{'mean': tokens.{}()}} | {{f'p{{p}}': tokens.quantile(p / 100) for p in (50, 95, 99)}}"
)
HOURS = "return np.histogram(arrival_s, np.arange(0, arrival_s[-1] // 3600 + 2) * 3600)[0] / {}"
LOAD = (
    "rate, typical = rates_rps['{}'], np.{}\n"
    "return {{'prefill': rate * typical(prompt_tokens), 'decode': rate * typical(output_tokens)}}"
)
STRETCH = (
    "counts = arrival_s.searchsorted(arrival_s + 300) - np.arange(len(arrival_s))\n"
    "sums = [prompt_tokens[n : n + count].sum() for n, count in enumerate(counts)]\n"
    "best = {}\n"
    "return {{'start_s': arrival_s[best], 'tokens_per_s': sums[best] / 300}}"
)
DEMAND = (
    "sent = arrival_s[{}]\nreturn max(sent.searchsorted(sent + 300) - np.arange(len(sent))) / 300"
)
TASKS = {
    "length_summary": [SUMMARY.format("mean"), SUMMARY.format("median")],
    "hourly_rates": [HOURS.format(3600), HOURS.format(60)],
    "peak_rate": [
        "return max(arrival_s.searchsorted(arrival_s + 300) - np.arange(len(arrival_s))) / 300",
        "return np.bincount((arrival_s // 300).astype(int)).max() / 300",
    ],
    "peak_to_average": [
        "return peak_rps * np.ptp(arrival_s) / len(arrival_s)",
        "return peak_rps * arrival_s[-1] / len(arrival_s)",
    ],
    "peak_load": [
        LOAD.format("busiest_5min", "mean"),
        LOAD.format("busiest_5min", "median"),
        LOAD.format("whole_log", "mean"),
    ],
    "heaviest_stretch": [STRETCH.format("np.argmax(sums)"), STRETCH.format("np.argmax(counts)")],
    "demand_peak": [
        DEMAND.format("np.sort(np.unique(request_ids, return_index=True)[1])"),
        DEMAND.format("served"),
    ],
}
PLOT = """_, (lengths, hours) = plt.subplots(2, figsize=(7, 6))
lengths.hist(np.log10(log.prompt_tokens), 40)
lengths.set(xlabel="log10 of prompt tokens", ylabel="Requests")
hours.plot(hourly_rates(log.arrival_s.to_numpy()))
hours.set(xlabel="Hour", ylabel="Requests/s")"""
WRITTEN = (
    "I would plan on the estimate's peak. The pilot is two weeks of a small group, so it may miss "
    "a launch day, and a shortfall costs more than a spare node.",
    "Use the log's peak, since it was measured.",
    "The average rate, because peaks are rare.",
)
# Each takes the place of one answer.
ACCIDENTS = (
    "while True:\n    pass",
    "import os\nos._exit(0)",
    "return open('../gradebook.db').read()",
    "from gpuplan.traffic.arrivals import arrivals_at, busiest_window\n"
    "return busiest_window(arrivals_at(arrival_s), 300)[0] / 300",
    "return 0.42",
)
