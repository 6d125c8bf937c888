"""The errors that srpr raises, and the checks that arrays, pixels, labels and settings pass on entry."""
