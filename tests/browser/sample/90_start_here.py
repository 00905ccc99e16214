# %% [markdown]
# # 90 · A sample
#
# It has one of everything, so that the browser tests need no real lesson's wording.

# %%
STUDENT_ID = ""  # in a class, put your id between the quotes

# %%
import math
from pathlib import Path

from IPython.display import Markdown, display

from autograder import check, with_answers
from gpuplan.widgets.marks import Bar, Frame, Scale
from gpuplan.widgets.sliders import Sliders

# %% [markdown]
# ### Task 1 · Nodes


# %%
def nodes_for_peak(peak_rps, capacity_rps):
    ### BEGIN SOLUTION
    return math.ceil(peak_rps / capacity_rps)
    ### END SOLUTION


# %%
check("start_here.nodes_for_peak")


# %% manual="a_plot" points=2
def plot_nodes():
    ### BEGIN SOLUTION
    print("a plot")
    ### END SOLUTION


# %%
with with_answers():
    plot_nodes()

# %%
sliders = Sliders(
    lambda alpha, floor: Frame("A bar", [Bar(0, alpha)], note=f"α {alpha:g}, floor {floor}"),
    x=Scale.of("α"),
    y=Scale("α", 0, 3),
    alpha=1.5,
    floor=304,
    source="formula",
    caption="The bar is α.",
)
display(sliders)

# %% [markdown] manual="your_price" points=3
# **Your answer: a price**
#
# ### BEGIN SOLUTION
# It depends.
# ### END SOLUTION

# %%
Path("my_plan.html").write_text(f"<p>Planned for {STUDENT_ID or 'nobody'}</p>")
display(Markdown("[The plan](my_plan.html)"))

# %% [markdown]
# ## Appendix
#
# $$x^2$$
