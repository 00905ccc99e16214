"""Lesson 18's capstone: a commission for each student, and the replay that judges their order.

commission  the service, its prices and its promise, drawn from the student's id
brief       the prose
traffic     the log that the student gets, and the days that they do not
replay      whether an order holds, and the cheapest that does
review      from an order to its mark, with the wrong turn that it took
"""
