"""The charts, by matplotlib. Those of the report are drawn from its data frames."""
