"""Fitting trees and kernels to data."""
