// Draws the report.
