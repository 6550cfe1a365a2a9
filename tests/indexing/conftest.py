from tests.store.conftest import bucket, host, qdrant, s3_endpoint, shop

__all__ = ["bucket", "host", "qdrant", "s3_endpoint", "shop"]
