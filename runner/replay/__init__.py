"""Running a version against the recorded results of a past run, and comparing the calls."""
