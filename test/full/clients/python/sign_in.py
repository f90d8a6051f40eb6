# BROKER TOPIC MECHANISM USER SECRET COUNT: signs in with librdkafka, and sends COUNT records over two and a half seconds.
# Prints how often it signed in again.
import logging
import sys
import time

from confluent_kafka import Producer

broker, topic, mechanism, user, secret, count = sys.argv[1:]
renewals = []
logger = logging.Logger("librdkafka")
logger.handle = lambda record: renewals.extend(["one"] * ("-> REAUTH" in record.getMessage()))

settings = {"bootstrap.servers": broker, "security.protocol": "sasl_plaintext", "sasl.mechanism": mechanism}
if mechanism == "OAUTHBEARER":
    settings["oauth_cb"] = lambda _: (secret, time.time() + 600, user, {"trace": "1"})
else:
    settings.update({"sasl.username": user, "sasl.password": secret})

producer = Producer({**settings, "enable.idempotence": True, "debug": "broker"}, logger=logger)
for number in range(int(count)):
    producer.produce(topic, str(number))
    producer.poll(0)
    time.sleep(2.5 / int(count))
if producer.flush(60):
    sys.exit("Not every record was acknowledged.")
producer.poll(0)
print(len(renewals))
