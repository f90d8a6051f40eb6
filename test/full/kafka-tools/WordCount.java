// Counts the words of the topic `lines` into the topic `counts`, exactly once. Arguments: BROKER STATE_FOLDER.
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

public class WordCount {
  public static void main(String[] args) {
    var builder = new StreamsBuilder();
    builder.<String, String>stream("lines")
        // Slow enough that a kill of the broker finds work in hand.
        .peek((key, line) -> LockSupport.parkNanos(2_000_000))
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word)
        .count()
        .toStream()
        .mapValues(count -> Long.toString(count))
        .to("counts");

    var settings = new Properties();
    settings.putAll(Map.of(
        "application.id", "word-count",
        "bootstrap.servers", args[0],
        "state.dir", args[1],
        "processing.guarantee", "exactly_once_v2",
        "default.key.serde", Serdes.StringSerde.class,
        "default.value.serde", Serdes.StringSerde.class,
        // Without the cache every step of a count is written, so that a lost or repeated one shows.
        "statestore.cache.max.bytes", 0,
        "repartition.purge.interval.ms", 500));
    new KafkaStreams(builder.build(), settings).start();
  }
}
