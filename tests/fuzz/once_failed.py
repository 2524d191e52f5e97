"""The shortest form of each history that has broken a promise. Add to it when the fault is mended."""

HISTORIES = {}
