"""The searches of CHAID and PRISM, which count rows by level or range and sort nothing."""
