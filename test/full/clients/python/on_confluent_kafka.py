"""librdkafka through confluent-kafka, under the contract in ../programs.ts."""

from confluent_kafka import Consumer, KafkaException, Producer

from contract import print_record, read_records, run


def check(error, _record=None):
    if error:
        raise KafkaException(error)


def open_consumer(broker, group, protocol):
    return Consumer({
        "bootstrap.servers": broker,
        "group.id": group,
        "group.protocol": protocol,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "check.crcs": True,
    })


def take(consumer, topic, count):
    consumer.subscribe([topic])
    for _ in range(int(count)):
        record = consumer.poll()
        check(record.error())
        yield record


def produce(broker, topic, *codecs):
    records = read_records()
    for codec in codecs:
        producer = Producer({"bootstrap.servers": broker, "compression.type": codec, "enable.idempotence": True})
        for key, value in records:
            producer.produce(topic, value, key, on_delivery=check)
        producer.flush()


def consume(broker, topic, group, count, protocol):
    consumer = open_consumer(broker, group, protocol)
    for record in take(consumer, topic, count):
        print_record(record.partition(), record.offset(), record.key(), record.value())
    consumer.commit(asynchronous=False)
    consumer.close()


def copy(broker, topic, group, count, target, outcome):
    consumer = open_consumer(broker, group, "classic")
    producer = Producer({"bootstrap.servers": broker, "transactional.id": group})
    producer.init_transactions()
    producer.begin_transaction()
    for record in take(consumer, topic, count):
        producer.produce(target, outcome.encode() + b" " + record.value(), record.key(), on_delivery=check)
    producer.flush()
    producer.send_offsets_to_transaction(consumer.position(consumer.assignment()), consumer.consumer_group_metadata())
    if outcome == "commit":
        producer.commit_transaction()
    else:
        producer.abort_transaction()
    consumer.close()


run(produce, consume, copy)
