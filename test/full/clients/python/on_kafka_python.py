"""kafka-python, under the contract in ../programs.ts."""

from itertools import islice

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition

from contract import print_record, read_records, run


def open_consumer(broker, topic, group):
    return KafkaConsumer(
        topic,
        bootstrap_servers=broker,
        group_id=group,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
    )


def send_all(producer, topic, records):
    for send in [producer.send(topic, value, key) for key, value in records]:
        send.get()


def produce(broker, topic, *codecs):
    records = read_records()
    for codec in codecs:
        producer = KafkaProducer(bootstrap_servers=broker, compression_type=None if codec == "none" else codec)
        send_all(producer, topic, records)
        producer.close()


def consume(broker, topic, group, count, _protocol):
    consumer = open_consumer(broker, topic, group)
    for record in islice(consumer, int(count)):
        print_record(record.partition, record.offset, record.key, record.value)
    consumer.commit()
    consumer.close()


def copy(broker, topic, group, count, target, outcome):
    consumer = open_consumer(broker, topic, group)
    records = list(islice(consumer, int(count)))
    producer = KafkaProducer(bootstrap_servers=broker, transactional_id=group)
    producer.init_transactions()
    producer.begin_transaction()
    send_all(producer, target, [(record.key, outcome.encode() + b" " + record.value) for record in records])
    offsets = {TopicPartition(topic, each.partition): OffsetAndMetadata(each.offset + 1, "", -1) for each in records}
    producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
    if outcome == "commit":
        producer.commit_transaction()
    else:
        producer.abort_transaction()
    producer.close()
    consumer.close()


run(produce, consume, copy)
