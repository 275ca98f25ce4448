"""The Ray Serve application of rayservice.yaml."""

import asyncio
import os
import socket
from typing import Any

from ray import serve  # type: ignore[import-not-found]


class Greeter:
    """Greets the caller, and says which Pod and process answered."""

    def __init__(self) -> None:
        self.greeting = "hello"
        self.work_seconds = 0.0
        self.fail = False

    def reconfigure(self, config: dict[str, Any]) -> None:
        """Take a new user_config. Serve calls this without restarting the replica."""
        self.greeting = str(config.get("greeting", "hello"))
        self.work_seconds = float(config.get("work_seconds", 0))
        self.fail = bool(config.get("fail", False))

    async def __call__(self, request: Any) -> str:
        """Answer GET /?name=NAME. The pause stands for a model's work."""
        await asyncio.sleep(self.work_seconds)
        if self.fail:
            raise RuntimeError("this version fails every request, to show a rollback")
        name = request.query_params.get("name", "world")
        return f"{self.greeting} {name} from {socket.gethostname()}/{os.getpid()}\n"


app = serve.deployment(Greeter).bind()
