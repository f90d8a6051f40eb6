// The Java client, under the contract in clients.ts.
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Actors {
  static final int PARTITIONS = 6;
  static volatile boolean isFinishing;
  final String brokers;
  final String name;
  int count;

  Actors(String brokers, String name) {
    this.brokers = brokers;
    this.name = name;
  }

  public static void main(String[] args) throws Exception {
    for (var name : List.of(args).subList(1, args.length)) new Thread(new Actors(args[0], name)::act).start();
    for (var lines = new java.util.Scanner(System.in); lines.hasNextLine(); )
      isFinishing |= lines.nextLine().equals("finish");
    System.exit(0);
  }

  void act() {
    try {
      if (name.startsWith("producer")) produce();
      else if (name.startsWith("transactor")) transact();
      else consume();
      note("done");
    } catch (Exception error) {
      note("alarm", "message", error);
    }
  }

  void note(String type, Object... fields) {
    var line = new StringBuilder("{\"type\":\"" + type + "\",\"client\":\"" + name + "\"");
    for (int at = 0; at < fields.length; at += 2) {
      var value = fields[at + 1];
      var isBare = value instanceof Number || value instanceof Boolean;
      line.append(",\"" + fields[at] + "\":" + (isBare ? value : '"' + value.toString().replaceAll("[\"\\\\\\s]", " ") + '"'));
    }
    System.out.println(line + ",\"atMs\":" + System.currentTimeMillis() + "}");
  }

  Map<String, Object> settings(Map<String, Object> own) {
    var all = new HashMap<>(own);
    all.putAll(Map.of("bootstrap.servers", brokers, "client.id", name, "request.timeout.ms", 3000));
    all.putAll(Map.of("socket.connection.setup.timeout.ms", 2000, "enable.metrics.push", false));
    return all;
  }

  KafkaProducer<String, String> producer(Map<String, Object> own) {
    return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
  }

  void send(KafkaProducer<String, String> producer, String topic, int partition, String txn) {
    var id = name + "/" + ++count;
    note("send", "id", id, "topic", topic, "partition", partition, "txn", txn);
    producer.send(new ProducerRecord<>(topic, partition, id, id), (placed, error) -> {
      if (error == null) note("ack", "id", id, "offset", placed.offset());
      else note("error", "message", error);
    });
  }

  void produce() throws Exception {
    try (var producer = producer(Map.of("enable.idempotence", true))) {
      for (; !isFinishing; Thread.sleep(100)) send(producer, "plain", count % PARTITIONS, "");
    }
  }

  void transact() throws Exception {
    for (int turn = 1; !isFinishing; Thread.sleep(250)) {
      var producer = producer(Map.of("transactional.id", name, "transaction.timeout.ms", 10_000));
      try {
        for (producer.initTransactions(); !isFinishing; turn++) {
          var txn = name + "/" + ++count;
          producer.beginTransaction();
          for (int step = 0; step < 3; step++, Thread.sleep(150)) send(producer, "atomic", (turn + step) % PARTITIONS, txn);
          var commit = turn % 5 != 0;
          note("end", "txn", txn, "commit", commit);
          if (commit) producer.commitTransaction();
          else producer.abortTransaction();
          note("ended", "txn", txn, "commit", commit);
        }
      } catch (KafkaException | IllegalStateException error) {
        note("error", "message", error);
      }
      producer.close(Duration.ZERO);
    }
  }

  void consume() throws Exception {
    var group = name.split("-")[0];
    var settings = settings(Map.of(
        "group.id", group,
        "group.protocol", group,
        "isolation.level", "read_committed",
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false));
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    for (consumer.subscribe(List.of("plain", "atomic")); ; Thread.sleep(250)) {
      try {
        for (var r : consumer.poll(Duration.ofSeconds(1)))
          note("read", "id", r.key(), "topic", r.topic(), "partition", r.partition(), "offset", r.offset(), "group", group);
        consumer.commitSync(Duration.ofSeconds(5));
        note("commit", "group", group);
      } catch (KafkaException error) {
        note("error", "message", error);
      }
    }
  }
}
