// The Java client, under the contract in ../programs.ts.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Client {
  static String broker;

  public static void main(String[] args) throws Exception {
    broker = args[0];
    switch (args[1]) {
      case "produce" -> produce(args[2], Arrays.copyOfRange(args, 3, args.length));
      case "consume" -> consume(args[2], args[3], Integer.parseInt(args[4]), args[5]);
      case "copy" -> copy(args[2], args[3], Integer.parseInt(args[4]), args[5], args[6]);
      default -> throw new IllegalArgumentException("Unknown command " + args[1]);
    }
  }

  static void produce(String topic, String[] codecs) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().toList();
    for (var codec : codecs) {
      try (var producer = producer("compression.type", codec)) {
        var sends = new ArrayList<Future<?>>();
        for (var line : lines) {
          var fields = line.split("\t");
          sends.add(producer.send(new ProducerRecord<>(topic, fields[0], fields[1])));
        }
        for (var send : sends) send.get();
      }
    }
  }

  static void consume(String topic, String group, int count, String protocol) {
    try (var consumer = consumer(group, protocol)) {
      for (var record : take(consumer, topic, count)) {
        System.out.printf("%d\t%d\t%s\t%s\n", record.partition(), record.offset(), record.key(), record.value());
      }
      consumer.commitSync();
    }
  }

  static void copy(String topic, String group, int count, String target, String outcome) {
    try (var consumer = consumer(group, "classic"); var producer = producer("transactional.id", group)) {
      producer.initTransactions();
      producer.beginTransaction();
      var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
      for (var record : take(consumer, topic, count)) {
        producer.send(new ProducerRecord<>(target, record.key(), outcome + " " + record.value()));
        offsets.put(new TopicPartition(topic, record.partition()), new OffsetAndMetadata(record.offset() + 1));
      }
      producer.flush();
      producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
      if (outcome.equals("commit")) producer.commitTransaction();
      else producer.abortTransaction();
    }
  }

  static List<ConsumerRecord<String, String>> take(KafkaConsumer<String, String> consumer, String topic, int count) {
    consumer.subscribe(List.of(topic));
    var records = new ArrayList<ConsumerRecord<String, String>>();
    while (records.size() < count) consumer.poll(Duration.ofSeconds(1)).forEach(records::add);
    return records;
  }

  static KafkaProducer<String, String> producer(String setting, String value) {
    Map<String, Object> settings = Map.of("bootstrap.servers", broker, setting, value);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(String group, String protocol) {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", broker,
        "group.id", group,
        "group.protocol", protocol,
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "isolation.level", "read_committed");
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }
}
