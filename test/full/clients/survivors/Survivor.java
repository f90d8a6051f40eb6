// The Java client, under the contract in survivors.ts.
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Survivor {
  static final Set<String> seen = ConcurrentHashMap.newKeySet();

  public static void main(String[] args) throws Exception {
    for (var name : List.of(args).subList(1, args.length)) new Thread(() -> consume(args[0], name)).start();
    var idempotent = producer(args[0], "enable.idempotence", "true");
    var transactional = producer(args[0], "transactional.id", "x");
    transactional.initTransactions();
    send(idempotent, "plain", "kept");
    System.out.println("producers ready");

    while (!seen.contains("lost-4")) Thread.sleep(20);
    send(idempotent, "plain", "lost");
    transactional.beginTransaction();
    send(transactional, "atomic", "first");
    System.out.println("producers halfway");

    while (!seen.contains("new-9")) Thread.sleep(20);
    send(idempotent, "plain", "new");
    send(transactional, "atomic", "second");
    try {
      transactional.commitTransaction();
      System.out.println("producers committed");
    } catch (Exception error) {
      System.out.println("producers refused " + error + " " + error.getCause());
    }
  }

  static KafkaProducer<String, String> producer(String broker, String setting, String value) {
    return new KafkaProducer<>(
        Map.of("bootstrap.servers", broker, setting, value), new StringSerializer(), new StringSerializer());
  }

  static void send(KafkaProducer<String, String> producer, String topic, String value) {
    try {
      producer.send(new ProducerRecord<>(topic, value)).get();
    } catch (Exception error) {
      System.out.println(topic + " failed " + error);
    }
  }

  static void consume(String broker, String name) {
    var parts = name.split("-");
    var isAssigned = parts[0].equals("assigned");
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", broker,
        "group.id", name,
        "group.protocol", isAssigned ? "classic" : parts[0],
        "auto.offset.reset", parts[1],
        "auto.commit.interval.ms", 200);
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    if (isAssigned) consumer.assign(List.of(new TopicPartition("silt", 0)));
    else consumer.subscribe(List.of("silt"));
    while (true) {
      try {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          System.out.println(name + " " + record.value());
          seen.add(record.value());
        }
      } catch (LogTruncationException error) {
        error.divergentOffsets().forEach((partition, end) -> {
          System.out.println(name + " truncated-at-" + end.offset());
          consumer.seek(partition, end);
        });
      }
    }
  }
}
