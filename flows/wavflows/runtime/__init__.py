"""Starting and checking Prefect, Dask and the workers."""
