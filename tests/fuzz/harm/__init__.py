"""No run can harm Hermes: every command that writes, beside real Hermes, under each condition that could make it.

`table` has the commands, `scenes` the homes that they start from, `trials` the conditions, `play` the course of a
trial, and `judge` the promises.
"""
