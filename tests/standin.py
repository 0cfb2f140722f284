"""A stand-in for every service, on loopback. Its replies are simulated, and no model's."""

import asyncio
import json
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property


@dataclass
class Call:
    path: str
    headers: dict
    raw: bytes
    attempt: int = 1
    """How many times this very body has arrived, this time included."""

    @cached_property
    def body(self):
        return json.loads(self.raw or b"{}")

    @property
    def model(self):
        return self.body.get("model")

    @property
    def text(self):
        body = self.body
        return body.get("state") or body.get("input") or body["messages"][-1]["content"]

    @property
    def number(self):
        """Of an item that the tests' own studies make: 'case 7 ...'."""
        return int(self.text.split()[1])

    @cached_property
    def options(self):
        """In the order sent. None for a yes/no question."""
        if "messages" in self.body:
            answer = self._schema.get("answers", {}).get("properties", self._schema)["answer"]
            return answer.get("enum") or answer["properties"].get("choice", {}).get("enum")
        if "input" in self.body:
            return [one["value"] for one in self.body["questions"][0].get("choices", [])] or None
        return list(self.body["questions"]["answer"].get("criteria", [])) or None

    @property
    def _schema(self):
        return self.body["response_format"]["json_schema"]["schema"]["properties"]

    def answer(self, label, confidence=0.7, *, vector=None, cost=None, tokens=100, **more):
        """A reply in the shape that this call asks for."""
        options = self.options
        if options is None:
            answer = {"noul": confidence if label == "yes" else round(1 - confidence, 6)}
        else:
            rest = round((1 - confidence) / (len(options) - 1), 6)
            values = vector or [confidence if option == label else rest for option in options]
            answer = {"choice": label, "probabilities": dict(zip(options, values))}
        if "messages" in self.body:
            stated = {"answer": label, "probabilities": answer.get("probabilities")}
            stated["answers"] = {"answer": answer}
            content = json.dumps({key: stated[key] for key in self._schema})
            return self.says(content, cost=cost, tokens=tokens, **more)

        answers = {"answer": {"type": "choice" if options else "noul", "confidence": 0.01} | answer}
        if "input" in self.body:
            pairs = answer.get("probabilities", {}).items()
            listed = [{"value": value, "probability": p} for value, p in pairs]
            predicate = {"type": "predicate", "probability": answer.get("noul")}
            choice = {"type": "choice", "choice": label, "probabilities": listed}
            answers = [choice if options else predicate]
        usage = {"input_tokens": tokens, "output_tokens": 1} | _billed(cost)
        body = {"model": self.model, "answers": answers, "usage": usage} | more
        return Reply({"result": body, "success": True} if "/ai/run/" in self.path else body)

    def says(self, content, finish="stop", *, cost=None, tokens=100, **more):
        choice = {
            "index": 0,
            "finish_reason": finish,
            "message": {"role": "assistant", "content": content},
        }
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        body = {"id": "simulated", "object": "chat.completion", "created": 0, "model": self.model}
        return Reply(body | {"choices": [choice], "usage": usage | _billed(cost)} | more)

    def luck(self, *salt):
        """From 0 to 1, fixed by the request and the salt."""
        mixed = zlib.crc32(repr(salt).encode(), zlib.crc32(self.raw))
        return (mixed * 2654435761 % 2**32) / 2**32


def _billed(cost):
    return {} if cost is None else {"cost": cost}


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: list = field(default_factory=list)
    delay_s: float = 0
    drop: bool = False
    endless: bool = False

    def after(self, delay_s):
        self.delay_s = delay_s
        return self

    @property
    def data(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()

    def head(self, data):
        length = 10**9 if self.endless else len(data)
        usual = [("Content-Type", "application/json"), ("Content-Length", length)]
        return [(name, str(value)) for name, value in [*usual, *self.headers]]


def error(status, message="no", headers=(), **more):
    return Reply({"error": {"code": status, "message": message}} | more, status, list(headers))


class StandIn:
    """Set `respond` to a function from a Call to a Reply."""

    listening = {}
    """Each by its URL."""

    def __init__(self, respond, *, keep_calls=True):
        self.respond = respond
        self.calls = []
        self.connections = self.in_flight = self.most_in_flight = self.port = 0
        self._keep_calls = keep_calls
        self._seen = {}
        self._writers = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        listening = asyncio.start_server(self._serve, "127.0.0.1", self.port, backlog=1024)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.port = self._server.sockets[0].getsockname()[1]
        self.listening[self.url] = self

    def die(self):
        """Refuse new connections and cut the open ones. For use inside `respond`."""
        self._server.close()
        if self.listening.get(self.url) is self:
            del self.listening[self.url]
        for writer in self._writers:
            writer.transport.abort()

    def stop(self):
        async def stopping():
            self.die()
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            await asyncio.sleep(0)

        asyncio.run_coroutine_threadsafe(stopping(), self._loop).result()

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        self._writers.add(writer)
        try:
            while await self._exchange(reader, writer):
                pass
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            self._writers.discard(writer)
            writer.close()

    async def reply_to(self, path, headers, raw):
        call = Call(path, headers, raw)
        call.attempt = self._seen[hash(call.raw)] = self._seen.get(hash(call.raw), 0) + 1
        if self._keep_calls:
            self.calls.append(call)
        reply = self.respond(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(reply.delay_s)
        finally:
            self.in_flight -= 1
        return reply

    async def _exchange(self, reader, writer):
        start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
        raw = await reader.readexactly(int(headers.get("content-length", 0)))
        reply = await self.reply_to(start.split()[1], headers, raw)
        if reply.drop:
            return False
        data = reply.data
        lines = [f"HTTP/1.1 {reply.status} X", *map(": ".join, reply.head(data))]
        writer.write("\r\n".join([*lines, "", ""]).encode() + data)
        await writer.drain()
        while reply.endless:
            await asyncio.sleep(0.02)
            writer.write(b" ")
            await writer.drain()
        return True
