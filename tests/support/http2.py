"""HTTP/2 by hand, for what gRPC's clients hide."""

DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, END_HEADERS = 1, 4


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0)


def unary_call(path, message=b""):
    """The frames of a connection's first call."""
    fields = {":method": "POST", ":scheme": "https", ":path": path, ":authority": "node"}
    fields |= {"content-type": "application/grpc", "te": "trailers"}
    headers = "".join(f"\0{len(name):c}{name}{len(text):c}{text}" for name, text in fields.items())
    body = b"\0" + len(message).to_bytes(4) + message
    return frame(HEADERS, END_HEADERS, 1, headers.encode()) + frame(DATA, END_STREAM, 1, body)


def most_streams_of(client):
    """What the server at the other end of a new connection announces."""
    client.sendall(GREETING)
    with client.makefile("rb") as answers:
        settings = answers.read(int.from_bytes(answers.read(9)[:3]))
    entries = (settings[i : i + 6] for i in range(0, len(settings), 6))
    return next(int.from_bytes(entry[2:]) for entry in entries if entry[:2] == b"\0\3")
