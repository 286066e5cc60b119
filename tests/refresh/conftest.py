from tests.storage.servers import hdfs, s3  # noqa: F401
