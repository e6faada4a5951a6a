import asyncio
from concurrent.futures import ThreadPoolExecutor

from nirdp.daemon.events import MAX_BACKLOG, Events


def heard(events, meanwhile):
    async def listen():
        with events.listening() as stream:
            meanwhile()
            return [message async for message in stream]

    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running on this thread
        return pool.submit(asyncio.run, listen()).result(60)


def test_a_stream_begins_with_the_last_status_and_no_earlier_reading():
    events = Events()
    for name, record in [("status", 1), ("status", 2), ("reading", 3)]:
        events.publish(name, record)
    assert heard(events, events.close) == [b"event: status\ndata: 2\n\n"]


def test_a_listener_that_falls_behind_is_cut_off():
    events = Events()
    messages = heard(events, lambda: [events.publish("reading", n) for n in range(2 * MAX_BACKLOG)])
    assert len(messages) == MAX_BACKLOG
