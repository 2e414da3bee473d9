"""Reading one raster: windows, gaps, radiometry and cameras."""
