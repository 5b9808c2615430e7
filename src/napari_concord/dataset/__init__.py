"""A study as a data set to train on, and the choice of labels that every export shares."""
