"""Builds and runs QEMU guests. docs/testing.md tells how the parts fit."""
