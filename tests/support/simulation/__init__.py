"""A simulated node for the real daemon: synthetic sysfs and procfs trees, and perf_event on modelled PMUs."""
