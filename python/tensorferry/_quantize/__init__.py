"""Calibration: finds the numbers with which the native library quantizes a model."""
