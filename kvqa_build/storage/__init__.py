"""The files of a dataset directory: schemas, the manifest, locking and atomic commits."""
