# %% [markdown]
# # 99 · A sample lesson for the grader's tests

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
import sample_course  # noqa: F401

from autograder import check, with_answers

# %%
STUDENT_ID = ""

# %%
demo_tokens = np.arange(1, 101)
demo_count = len(demo_tokens)
tokens = demo_tokens[:10]


# %%
def token_stats(tokens):
    ### BEGIN SOLUTION
    return {"mean": np.mean(tokens), "longest": max(tokens)}
    ### END SOLUTION


# %%
check("sample.token_stats")

# %% [markdown] tags=["worked"]
# The mean shares out all the tokens.


# %%
def running_total(tokens):
    ### BEGIN SOLUTION
    return np.cumsum(tokens)
    ### END SOLUTION


# %%
check("sample.running_total")


# %%
def find_limit(passes):
    ### BEGIN SOLUTION
    low, high = 0, 128
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low
    ### END SOLUTION


# %%
check("sample.find_limit")


# %%
def my_nodes(peak_rps):
    ### BEGIN SOLUTION
    return math.ceil(peak_rps / (10 + len(STUDENT_ID)))
    ### END SOLUTION


# %%
check("sample.my_nodes")


# %% manual="the_plot" points=2
def plot_tokens(tokens):
    ### BEGIN SOLUTION
    plt.figure(figsize=(2, 1), facecolor="#123456").add_subplot().plot(tokens)
    ### END SOLUTION


# %%
with with_answers():
    plot_tokens(demo_tokens)

# %% [markdown]
# Why is the mean above the median? Three points for a reason.

# %% [markdown] manual="the_reason" points=3
# **Your answer: the reason**
#
# ### BEGIN SOLUTION
# A few long requests pull it up.
# ### END SOLUTION

# %% [markdown] tags=["worked"]
# **Why it is strong.** It names the cause.
#
# **A weak answer.**
#
# > The mean is above the median because the median is below the mean, as anyone can see who looks
# > at the two figures that the notebook printed for us a little further up.
#
# **What it misses.** Any cause.

# %% [markdown]
# That is the end of the sample lesson.
