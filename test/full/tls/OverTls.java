// principals FILE: prints the principal that Kafka gives each certificate in the file, in Base64.
// transact BROKER CA KEYSTORE: aborts one transaction and commits another on all of "silt", then reads it in a group.
// list BROKER CA: prints how a client without a certificate fares.
import java.io.FileInputStream;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import javax.net.ssl.SSLSession;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.security.auth.SslAuthenticationContext;
import org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class OverTls {
  public static void main(String[] args) throws Exception {
    if (args[0].equals("principals")) {
      principals(args[1]);
      return;
    }
    var settings = new HashMap<String, Object>(Map.of("bootstrap.servers", args[1], "security.protocol", "SSL"));
    settings.putAll(Map.of("ssl.truststore.type", "PEM", "ssl.truststore.location", args[2]));
    if (args.length > 3) settings.putAll(Map.of("ssl.keystore.type", "PEM", "ssl.keystore.location", args[3]));
    if (args[0].equals("transact")) transact(settings);
    else list(settings);
  }

  static void principals(String file) throws Exception {
    var builder = new DefaultKafkaPrincipalBuilder(null, SslPrincipalMapper.fromRules("DEFAULT"));
    for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(file))) {
      var subject = ((X509Certificate) certificate).getSubjectX500Principal();
      var session = Proxy.newProxyInstance(null, new Class<?>[] {SSLSession.class}, (proxy, method, none) -> subject);
      var principal = builder.build(new SslAuthenticationContext((SSLSession) session, InetAddress.getLoopbackAddress(), "SSL"));
      System.out.println(Base64.getEncoder().encodeToString(principal.toString().getBytes(StandardCharsets.UTF_8)));
    }
  }

  static void transact(Map<String, Object> settings) {
    settings.putAll(Map.of("transactional.id", "x", "group.id", "g", "auto.offset.reset", "earliest"));
    settings.put("isolation.level", "read_committed");
    int count;
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      count = producer.partitionsFor("silt").size();
      for (var value : List.of("aborted", "committed")) {
        producer.beginTransaction();
        for (int index = 0; index < count; index++) producer.send(new ProducerRecord<>("silt", index, "", value));
        producer.flush();
        if (value.equals("aborted")) producer.abortTransaction();
        else producer.commitTransaction();
      }
    }
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of("silt"));
      while (count > 0) {
        var records = consumer.poll(Duration.ofMillis(100));
        records.forEach(record -> System.out.println(record.value()));
        count -= records.count();
      }
    }
  }

  static void list(Map<String, Object> settings) throws Exception {
    try (var admin = Admin.create(settings)) {
      System.out.println(admin.listTopics().names().get());
    } catch (ExecutionException failure) {
      System.out.println(failure.getCause().getClass().getSimpleName());
    }
  }
}
