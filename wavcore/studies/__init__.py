"""Measuring methods: retrieval scores, goodness of fit and the compression study."""
