"""A small file that is replaced only by a writer who has seen its latest content."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from wavcore.errors import StoreError, is_passing
from wavcore.locations import S3, file_system, is_remote, write_whole

_ATTEMPTS = 3


class Taken(StoreError):
    def __str__(self) -> str:
        return f"Another run is writing to {self.args[0]}. Try again when it ends."


class Slot:
    """On S3, writes are conditional. On a file system, the check and the rename are two steps."""

    def __init__(self, path: Path, durable: bool = False) -> None:
        self._path, self._durable = path, durable
        self._content, self._tag = b"", ""
        self._unconfirmed = deque[bytes](maxlen=64)

    def read(self) -> bytes:
        """Empty if there is no file."""
        self._content, self._tag = self._get()
        return self._content

    def replace(self, content: bytes) -> None:
        """Raises `Taken` if someone else has written since our last read or write.

        A write can succeed and still be answered with an error, as when the reply is lost and the client's
        own retry then fails the condition. So after any error, what the file holds decides.
        """
        self._unconfirmed.append(content)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                tag = self._put(content)
                break
            except Exception as error:
                found, tag = self._get()
                if found == content:
                    break
                if found != self._content and found not in self._unconfirmed:
                    raise Taken(self._path.parent) from None
                if not (attempts_left and is_passing(error)):
                    raise
                self._content, self._tag = found, tag
        self._content, self._tag = content, tag

    def _get(self) -> tuple[bytes, str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            if not is_remote(self._path):
                return self._path.read_bytes(), ""
            # The tag comes first, so that it is never newer than the content.
            tag = self._call("head_object")["ETag"]
            return file_system(self._path).cat_file(str(self._path)), tag
        return b"", ""

    def _put(self, content: bytes) -> str:
        if is_remote(self._path):
            condition = {"IfMatch": self._tag} if self._tag else {"IfNoneMatch": "*"}
            return str(self._call("put_object", Body=content, **condition)["ETag"])
        if self._get()[0] != self._content:
            raise FileExistsError(self._path)
        write_whole(self._path, content, self._durable)
        return ""

    def _call(self, method: str, **arguments: Any) -> Any:
        bucket, _, key = str(self._path).removeprefix(S3).partition("/")
        return file_system(self._path).call_s3(method, Bucket=bucket, Key=key, **arguments)
