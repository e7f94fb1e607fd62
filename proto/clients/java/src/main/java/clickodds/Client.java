package clickodds;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;

/**
 * Asks a daemon for click probabilities. Any thread may use it, and it keeps connections open.
 *
 * <p>A query fails with a {@link QueryException}, with a {@link SocketTimeoutException} at its
 * deadline, or with the network's error. The futures of the asynchronous calls fail likewise.
 */
public final class Client {
  /** Each has a default. */
  public static final class Options {
    private String token;
    private SSLContext tls;
    private Duration timeout = Duration.ofSeconds(1);

    public Options token(String token) {
      this.token = token;
      return this;
    }

    /** Whom to trust, for a URL that starts with https://. */
    public Options tls(SSLContext tls) {
      this.tls = tls;
      return this;
    }

    /** Bounds a whole query. The default is 1 s. */
    public Options timeout(Duration timeout) {
      this.timeout = timeout;
      return this;
    }
  }

  private final String url;
  private final String model; // What comes between /v1 and a route about one model.
  private final String token;
  private final HttpClient http;
  private final Duration timeout;

  /** Takes the daemon's base URL, such as http://127.0.0.1:7601. */
  public Client(String url) {
    this(url, new Options());
  }

  public Client(String url, Options options) {
    this(url.replaceAll("/+$", ""), "", options.token, connections(url, options), options.timeout);
  }

  private Client(String url, String model, String token, HttpClient http, Duration timeout) {
    this.url = url;
    this.model = model;
    this.token = token;
    this.http = http;
    this.timeout = timeout;
  }

  private static HttpClient connections(String url, Options options) {
    if (!url.matches("https?://[^/].*")) {
      throw new IllegalArgumentException(
          "the URL must start with http:// or https://, unlike " + url);
    }
    if (options.tls != null && !url.startsWith("https")) {
      throw new IllegalArgumentException("tls needs a URL that starts with https://");
    }
    if (options.token != null && options.token.chars().anyMatch(Character::isISOControl)) {
      throw new IllegalArgumentException("the token has a control character");
    }
    HttpClient.Builder builder =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY);
    return (options.tls == null ? builder : builder.sslContext(options.tls)).build();
  }

  /** The same connections with another deadline. It is cheap enough to call for each query. */
  public Client withTimeout(Duration timeout) {
    return new Client(url, model, token, http, timeout);
  }

  /** The same connections, for the model with this name. */
  public Client withModel(String name) {
    return new Client(url, "/models/" + escape(name), token, http, timeout);
  }

  private static String escape(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8);
  }

  /**
   * Scores each item, or the shared features alone if there are no items. An item's field overrides
   * a shared one.
   */
  public Prediction predict(Map<String, ?> shared, List<? extends Map<String, ?>> items)
      throws IOException {
    return await(predictAsync(shared, items));
  }

  /** Like {@link #predict}, but with exactly one p for each item, and so none for no items. */
  public Prediction predictBatch(Map<String, ?> shared, List<? extends Map<String, ?>> items)
      throws IOException {
    return await(predictBatchAsync(shared, items));
  }

  /** Like {@link #predictBatch}, and also gives {@link Prediction#logitSd}. */
  public Prediction predictWithUncertainty(
      Map<String, ?> shared, List<? extends Map<String, ?>> items) throws IOException {
    return await(predictWithUncertaintyAsync(shared, items));
  }

  /** Like {@link #predict}, for each of these models in one query. */
  public Map<String, Prediction> predictModels(
      List<String> models, Map<String, ?> shared, List<? extends Map<String, ?>> items)
      throws IOException {
    return await(predictModelsAsync(models, shared, items));
  }

  /** Says what each feature adds to a prediction. */
  public Explanation explain(Map<String, ?> features) throws IOException {
    return await(explainAsync(features));
  }

  public CompletableFuture<Prediction> predictAsync(
      Map<String, ?> shared, List<? extends Map<String, ?>> items) {
    return predictBatchAsync(shared, Wire.atLeastOne(items));
  }

  public CompletableFuture<Prediction> predictBatchAsync(
      Map<String, ?> shared, List<? extends Map<String, ?>> items) {
    return score(shared, items, false);
  }

  public CompletableFuture<Prediction> predictWithUncertaintyAsync(
      Map<String, ?> shared, List<? extends Map<String, ?>> items) {
    return score(shared, items, true);
  }

  public CompletableFuture<Map<String, Prediction>> predictModelsAsync(
      List<String> models, Map<String, ?> shared, List<? extends Map<String, ?>> items) {
    if (models.isEmpty()) {
      throw new IllegalArgumentException("no model is named");
    }
    long start = System.nanoTime();
    List<String> names = List.copyOf(models);
    int count = Math.max(items.size(), 1);
    String route =
        "/predict/batch?models="
            + names.stream().map(Client::escape).collect(Collectors.joining(","));
    byte[] body = Wire.batchBody(shared, Wire.atLeastOne(items), false);
    return post(route, body, start, reply -> Replies.predictions(reply, names, count));
  }

  public CompletableFuture<Explanation> explainAsync(Map<String, ?> features) {
    long start = System.nanoTime();
    return post(model + "/explain", Wire.explainBody(features), start, Replies::explanation);
  }

  private CompletableFuture<Prediction> score(
      Map<String, ?> shared, List<? extends Map<String, ?>> items, boolean uncertainty) {
    long start = System.nanoTime();
    int count = items.size();
    byte[] body = Wire.batchBody(shared, items, uncertainty);
    return post(model + "/predict/batch", body, start, reply -> Replies.prediction(reply, count));
  }

  private <T> CompletableFuture<T> post(
      String route, byte[] body, long start, Function<Map<?, ?>, T> read) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(url + "/v1" + route))
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofByteArray(body));
    if (token != null) {
      request.header("Authorization", "Bearer " + token);
    }
    CompletableFuture<T> answer = new CompletableFuture<>();
    // The request's own timeout would end with the head of the reply.
    long left = TimeUnit.NANOSECONDS.convert(timeout) - (System.nanoTime() - start);
    CompletableFuture<Void> timer =
        new CompletableFuture<Void>().orTimeout(left, TimeUnit.NANOSECONDS);
    timer.whenComplete(
        (answered, late) -> {
          if (late != null) {
            // All timers share a thread, which the caller's next steps must not hold up.
            answer
                .defaultExecutor()
                .execute(
                    () ->
                        answer.completeExceptionally(
                            new SocketTimeoutException("the query's deadline has passed")));
          }
        });
    answer.whenComplete((result, failure) -> timer.complete(null));
    attempt(request.build(), read, answer, true);
    return answer;
  }

  private <T> void attempt(
      HttpRequest request,
      Function<Map<?, ?>, T> read,
      CompletableFuture<T> answer,
      boolean first) {
    CompletableFuture<HttpResponse<byte[]>> exchange =
        http.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray());
    answer.whenComplete((result, failure) -> exchange.cancel(true));
    exchange.whenComplete(
        (response, failure) -> {
          if (failure == null) {
            Replies.settle(response, read, answer);
          } else if (first && !answer.isDone()) {
            // The daemon may have closed an idle connection. A query changes nothing.
            attempt(request, read, answer, false);
          } else {
            answer.completeExceptionally(
                failure instanceof CompletionException ? failure.getCause() : failure);
          }
        });
  }

  private static <T> T await(CompletableFuture<T> answer) throws IOException {
    try {
      return answer.get();
    } catch (ExecutionException failure) {
      throw failure.getCause() instanceof IOException cause
          ? cause
          : new IOException(failure.getCause());
    } catch (InterruptedException interruption) {
      answer.cancel(true);
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the query was interrupted");
    }
  }
}
