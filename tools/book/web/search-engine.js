// What counts as a word, which entries rank first, and what a preview shows of one.
import MiniSearch from "minisearch";

// N+1, nodes_for_peak, --ttft-ms, 1,000 and 3.3 are each one word.
const WORD = /--[a-z][a-z-]*|[\p{L}\p{N}]+(?:(?:[_+.]|(?<=\d),(?=\d))[\p{L}\p{N}]+)*/gu;
const GREEK = { α: "alpha", λ: "lambda", μ: "mu", ρ: "rho", σ: "sigma" };
const FILLER = new Set("a an and are do for how i in is it of on the to what why".split(" "));
const BOOST = { title: 4, taught: 4, text: 1, folded: 0.3 };
const PREVIEW_CHARACTERS = 190;
const LEAD_CHARACTERS = 50; // before the match

/** The form under which a word is filed: "α" and "Alphas" are both "alpha". */
function normal(word) {
  const plain = word.normalize("NFKC").toLowerCase().replaceAll(",", "");
  return plain.replace(/[α-ω]/g, (letter) => GREEK[letter] ?? letter).replace(/(?<=\w{2}[^s])s$/, "");
}

/** A compound is found whole, and by each of its parts. */
function termsOf(word) {
  const parts = /\p{L}/u.test(word) ? word.split(/[-_+]|\.(?!\d)/).filter(Boolean) : [];
  return [...new Set([word, ...parts].map(normal))];
}

const wordsOf = (text) => text.match(WORD) ?? [];

function queryWords(query) {
  const words = wordsOf(query.replace(/\s*\+\s*/g, "+"));
  const telling = words.filter((word) => !FILLER.has(word.toLowerCase()));
  return telling.length ? telling : words;
}

const phraseOf = (text) => queryWords(text).map(normal).join(" ");

/** A function from a query to the entries that match it, best first, with the terms that matched. */
export function searcher(entries) {
  const index = new MiniSearch({ fields: Object.keys(BOOST), tokenize: wordsOf, processTerm: termsOf });
  index.addAll(entries.map((entry, id) => ({ ...entry, id, taught: entry.taught.join(" ") })));

  return (query) => {
    const phrase = phraseOf(query);
    const options = {
      tokenize: queryWords,
      processTerm: normal,
      combineWith: "AND",
      boost: BOOST,
      prefix: (term, place, terms) => place === terms.length - 1 && /\D/.test(term) && term.length > 1,
    };
    let found = index.search(query, options);
    if (!found.length) found = index.search(query, { ...options, fuzzy: (term) => term.length > 4 && 0.2 });
    // Entries that define the very thing asked for come first, in the index's own order.
    const teaches = ({ id }) => entries[id].taught.some((term) => phraseOf(term) === phrase);
    const teachers = found.filter(teaches).sort((one, other) => one.id - other.id);
    return [...new Set([...teachers, ...found])].map(({ id, terms }) => ({ entry: entries[id], terms }));
  };
}

/** The stretch of an entry's open text that holds most of `terms`, in pieces that are hits or not. */
export function preview({ text, folded }, terms) {
  const hits = [...text.matchAll(WORD)]
    .map(({ 0: word, index }) => ({ word, index, term: termsOf(word).find((t) => terms.includes(t)) }))
    .filter((hit) => hit.term);
  if (!hits.length && wordsOf(folded).flatMap(termsOf).some((term) => terms.includes(term))) {
    return [{ text: "In a folded part of this section." }];
  }
  const within = (from, length) => hits.filter(({ index }) => index >= from && index < from + length);
  const variety = ({ index }) => new Set(within(index, LEAD_CHARACTERS).map((hit) => hit.term)).size;
  const best = hits.reduce((most, hit) => (variety(hit) > variety(most) ? hit : most), hits[0]);

  const isNearStart = !best || best.index < PREVIEW_CHARACTERS - LEAD_CHARACTERS;
  const start = isNearStart ? 0 : text.lastIndexOf(" ", best.index - LEAD_CHARACTERS) + 1;
  const space = text.indexOf(" ", start + PREVIEW_CHARACTERS);
  const end = space < 0 ? text.length : space;
  const pieces = [{ text: start ? "… " : "" }];
  let done = start;
  for (const { word, index } of within(start, end - start)) {
    pieces.push({ text: text.slice(done, index) }, { text: word, hit: true });
    done = index + word.length;
  }
  return [...pieces, { text: text.slice(done, end) + (end < text.length ? " …" : "") }];
}
