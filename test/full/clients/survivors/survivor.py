"""librdkafka through confluent-kafka, under the contract in survivors.ts."""

import re
import sys
import threading
import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

broker, *names = sys.argv[1:]
seen = set()
# While the broker is away, its log would drown what this prints.
common = {"bootstrap.servers": broker, "log_level": 0}


def say(who, what):
    sys.stdout.write(f"{who} {what}\n")
    sys.stdout.flush()


def consume(name):
    way, reset = name.split("-")
    consumer = Consumer({
        **common,
        "group.id": name,
        "group.protocol": "classic" if way == "assigned" else way,
        "auto.offset.reset": "error" if reset == "none" else reset,
        "auto.commit.interval.ms": 200,
    })
    if way == "assigned":
        consumer.assign([TopicPartition("silt", 0)])
    else:
        consumer.subscribe(["silt"])
    while True:
        record = consumer.poll()
        if not record.error():
            say(name, record.value().decode())
            seen.add(record.value().decode())
        elif end := re.search(r"truncation.*end offset is (\d+)", record.error().str()):
            say(name, f"truncated-at-{end[1]}")
            if way == "assigned":
                consumer.assign([TopicPartition("silt", 0, int(end[1]))])
        else:
            say("error", f"{name} {record.error()}")


def send(producer, topic, value):
    try:
        producer.produce(topic, value, on_delivery=lambda error, _: error and say(topic, f"failed {error}"))
        producer.flush()
    except (KafkaException, SystemError):
        # The binding garbles a fatal error in flush, and gives it properly to the next send.
        try:
            producer.produce(topic, value)
        except KafkaException as error:
            say(topic, f"failed {error}")


def await_value(value):
    while value not in seen:
        time.sleep(0.02)


for each in names:
    threading.Thread(target=consume, args=[each]).start()
idempotent = Producer({**common, "enable.idempotence": True})
transactional = Producer({**common, "transactional.id": "x"})
transactional.init_transactions()
send(idempotent, "plain", "kept")
say("producers", "ready")

await_value("lost-4")
send(idempotent, "plain", "lost")
transactional.begin_transaction()
send(transactional, "atomic", "first")
say("producers", "halfway")

await_value("new-9")
send(idempotent, "plain", "new")
send(transactional, "atomic", "second")
try:
    transactional.commit_transaction()
    say("producers", "committed")
except KafkaException as refusal:
    say("producers", f"refused {refusal}")
threading.Event().wait()
