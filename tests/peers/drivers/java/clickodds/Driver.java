package clickodds;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;

/**
 * Lets the tests drive the Java client, by the commands of the Go driver. It is in the client's
 * package in order to use its JSON, and to show the bytes that it writes.
 */
final class Driver {
  /** A JSON object. A key that it lacks reads as empty. */
  record Fields(Map<?, ?> map) {
    String text(String key) {
      return (String) map.get(key);
    }

    double number(String key, double otherwise) {
      return map.get(key) instanceof Number number ? number.doubleValue() : otherwise;
    }

    Duration timeout() {
      return Duration.ofMillis((long) (1000 * number("timeout", 30)));
    }

    @SuppressWarnings("unchecked")
    Map<String, ?> object(String key) {
      return map.containsKey(key) ? (Map<String, ?>) map.get(key) : Map.of();
    }

    @SuppressWarnings("unchecked")
    List<Map<String, ?>> list(String key) {
      return map.containsKey(key) ? (List<Map<String, ?>>) map.get(key) : List.of();
    }

    @SuppressWarnings("unchecked")
    Map<String, Boolean> labels() {
      return (Map<String, Boolean>) object("labels");
    }

    Event event() {
      return new Event(
          (Boolean) map.get("clicked"), object("features"), text("id"), number("weight", 1));
    }
  }

  private final List<List<String>> rejected = new CopyOnWriteArrayList<>();
  private final Producer producer;
  private final Client client;
  private final ModelDriver models;

  private Driver(Fields settings) throws IOException, GeneralSecurityException {
    SSLContext tls = settings.text("ca") == null ? null : trusting(Path.of(settings.text("ca")));
    String token = settings.text("token");
    String[] address = settings.text("events").split(":");
    Producer.Options options =
        new Producer.Options()
            .token(token)
            .tls(tls)
            .upstreamR(settings.number("upstream_r", 1))
            .bufferBytes((long) settings.number("buffer_bytes", 16 << 20))
            .timeout(settings.timeout())
            .onRejected(one -> rejected.add(List.of(one.line(), one.reason())));
    producer = new Producer(address[0], Integer.parseInt(address[1]), options);
    client = new Client(settings.text("url"), new Client.Options().token(token).tls(tls));
    models = new ModelDriver(settings);
  }

  private static SSLContext trusting(Path pem) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null);
    try (InputStream in = Files.newInputStream(pem)) {
      store.setCertificateEntry(
          "ca", CertificateFactory.getInstance("X.509").generateCertificate(in));
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  private Object run(Fields command) throws IOException {
    Duration timeout = command.timeout();
    switch (command.text("do")) {
      case "send" -> {
        for (Map<String, ?> event : command.list("events")) {
          producer.send(new Fields(event).event(), timeout);
        }
      }
      case "send_line" -> producer.sendLine(command.text("line"), timeout);
      case "send_conversion" -> producer.sendConversion(command.text("line"), timeout);
      case "send_impression" ->
          producer.sendImpression(
              command.object("features"), command.text("id"), command.labels(), timeout);
      case "send_outcome" ->
          producer.sendOutcome(command.text("outcome"), command.text("id"), timeout);
      case "flush" -> producer.flush(timeout);
      case "close" -> producer.close(timeout);
      default -> {
        String model = command.text("model");
        return ask(
            command, (model == null ? client : client.withModel(model)).withTimeout(timeout));
      }
    }
    return rejected;
  }

  private Object ask(Fields command, Client asked) throws IOException {
    Map<String, ?> shared = command.object("shared");
    List<Map<String, ?>> items = command.list("items");
    return switch (command.text("do")) {
      case "predict" -> json(asked.predictAsync(shared, items).join());
      case "predict_batch" -> json(asked.predictBatch(shared, items));
      case "uncertainty" -> json(asked.predictWithUncertainty(shared, items));
      case "predict_models" -> {
        List<?> names = (List<?>) command.map().get("models");
        Map<String, Object> answers = new HashMap<>();
        asked
            .predictModels(names.stream().map(String::valueOf).toList(), shared, items)
            .forEach((name, answer) -> answers.put(name, json(answer)));
        yield answers;
      }
      case "explain" -> json(asked.explain(shared));
      case "write_events" -> text(Wire.eventLine(command.event(), command.number("upstream_r", 1)));
      case "write_impressions" ->
          text(
              Wire.impressionLine(
                  command.object("features"), command.text("id"), command.labels()));
      case "write_outcomes" -> text(Wire.outcomeLine(command.text("outcome"), command.text("id")));
      case "write_queries" -> text(Wire.batchBody(shared, Wire.atLeastOne(items), false));
      case "write_hellos" -> {
        long first = ((Number) command.map().get("first")).longValue();
        yield text(Wire.helloLine(command.text("producer"), first, command.text("token")));
      }
      default -> models.run(command);
    };
  }

  private static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static Map<String, ?> json(Prediction answer) {
    Map<String, Object> json =
        new HashMap<>(
            Map.of("p", answer.p(), "model_version", answer.modelVersion(), "warm", answer.warm()));
    json.put("logit_sd", answer.logitSd());
    return json;
  }

  private static Map<String, ?> json(Explanation answer) {
    List<Object> parts = new ArrayList<>();
    for (Explanation.Contribution part : answer.contributions()) {
      parts.add(
          Map.of(
              "field",
              part.field(),
              "value",
              part.value(),
              "x",
              part.x(),
              "weight",
              part.weight(),
              "contribution",
              part.contribution()));
    }
    return Map.of(
        "p",
        answer.p(),
        "q",
        answer.q(),
        "r",
        answer.r(),
        "bias",
        answer.bias(),
        "contributions",
        parts,
        "model_version",
        answer.modelVersion(),
        "warm",
        answer.warm());
  }

  private static Map<String, ?> json(Throwable error) {
    if (error instanceof CompletionException) {
      return json(error.getCause());
    }
    Map<Class<?>, String> kinds =
        Map.of(
            RefusedException.class,
            "refused",
            QueryException.class,
            "query",
            SSLHandshakeException.class,
            "certificate",
            SocketTimeoutException.class,
            "timeout");
    return Map.of(
        "error", kinds.getOrDefault(error.getClass(), "other"), "message", error.toString());
  }

  private static Fields fields(String line) throws IOException {
    return new Fields(Json.parseObject(line.getBytes(StandardCharsets.UTF_8)));
  }

  public static void main(String[] arguments) throws IOException, GeneralSecurityException {
    BufferedReader in =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Driver driver = new Driver(fields(in.readLine()));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      Map<String, Object> answer = new HashMap<>();
      try {
        answer.put("result", driver.run(fields(line)));
      } catch (IOException | RuntimeException error) {
        answer.putAll(json(error));
      }
      System.out.write(Json.line(answer));
      System.out.flush();
    }
  }
}
