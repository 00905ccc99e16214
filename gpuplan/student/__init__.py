"""A student's folder of lessons: making it, reading their progress, and bringing it up to date.

Only the saved notebooks are read, so there is no second record to lose or to fall out of step.
"""
