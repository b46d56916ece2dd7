"""Reading what the real W&B client wrote offline, and a server on loopback for it to talk to."""

import gzip
import json
import re
import struct
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def records(path):
    """A .wandb file is a LevelDB log of protobuf records."""
    data, position, pieces = path.read_bytes(), HEADER, b""
    while position + HEADER <= len(data):
        if (room := BLOCK - position % BLOCK) < HEADER:
            position += room
            continue
        _, length, kind = struct.unpack_from("<IHB", data, position)
        pieces += data[position + HEADER : position + HEADER + length]
        position += HEADER + length
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pieces)
            pieces = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


class OfflineRun:
    def __init__(self, folder):
        (path,) = folder.glob("wandb/offline-run-*/*.wandb")
        self.files = path.parent / "files"
        self.records = list(records(path))
        self.run = next(r.run for r in self.records if r.HasField("run"))
        self.config = values(self.run.config.update)
        self.history, self.summary = [], {}
        for record in self.records:
            self.summary |= values(record.summary.update)
            if row := values([*record.history.item, *record.request.partial_history.item]):
                self.history.append(row)

    def table(self, key):
        (path,) = self.files.glob(f"media/table/{key}_*.table.json")
        return json.loads(path.read_text())


class Server(ThreadingHTTPServer):
    """Enough of W&B's API to start, resume and finish runs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = defaultdict(lambda: defaultdict(list))  # by run, then by name
        self.received = b""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def history(self, run):
        return [json.loads(line) for line in self.files[run]["wandb-history.jsonl"]]

    def handle_error(self, request, client_address):
        pass  # clients are killed on purpose

    def answer(self, query, variables):
        name = variables.get("name")
        project = {"id": "p", "name": "painnet", "entity": {"id": "e", "name": "lab"}}
        if "upsertBucket" in query:
            self.files[name]
            bucket = {"id": name, "name": name, "displayName": name, "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "RunResumeStatus" in query:
            lines = self.files[name]["wandb-history.jsonl"] if name in self.files else None
            bucket = lines is not None and {
                "id": name,
                "name": name,
                "historyLineCount": len(lines),
                "historyTail": json.dumps(lines[-1:]),
                "eventsLineCount": 0,
                "logLineCount": 0,
                "eventsTail": "[]",
                "summaryMetrics": "{}",
                "config": "{}",
                "tags": [],
                "wandbConfig": '{"t": 1}',
            }
            return {"model": project | {"bucket": bucket or None}}
        if "createRunFiles" in query:
            files = [{"name": n, "uploadUrl": f"{self.url}/upload"} for n in variables["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        if "query ArtifactType" in query:
            return {"project": None}
        if "createArtifact(" in query:  # as if it had been sent before
            artifact = {
                "id": "a",
                "state": "COMMITTED",
                "artifactSequence": {"latestArtifact": None},
            }
            return {"createArtifact": {"artifact": artifact}}
        viewer = {"id": "u", "entity": "lab", "username": "lab", "teams": {"edges": []}}
        return {"viewer": viewer | {"flags": "{}"}, "serverInfo": {"features": []}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        self.server.received += body
        reply = {}
        if stream := re.fullmatch(r"/files/.*/(.*)/file_stream", self.path):
            for name, part in json.loads(body).get("files", {}).items():
                self.server.files[stream[1]][name][part["offset"] :] = part["content"]
        elif self.path == "/graphql":
            request = json.loads(body)
            reply = {"data": self.server.answer(request["query"], request.get("variables") or {})}
        text = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(text)

    do_PUT = do_POST

    def log_message(self, *_):
        pass
