from ._library import Cache, Library

LIBRARY = Library("TensorFlow Datasets", download_caches=(Cache("$TFDS_DATA_DIR", "~/tensorflow_datasets"),))
