"""FCOS and DLMFCOS. Equation, figure and table numbers are those of the DLMFCOS paper."""
