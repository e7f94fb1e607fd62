package clickodds;

import java.io.Closeable;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;

/**
 * Streams events to a daemon in the background, each exactly once. Any thread may use it.
 *
 * <p>While its buffer is full, a call that sends waits. After its timeout, if it has one, it throws
 * a {@link SocketTimeoutException}. If it throws, nothing was queued. Once the daemon has refused
 * the producer, calls throw a {@link RefusedException} or the TLS error.
 */
public final class Producer implements Closeable {
  /** Each has a default. */
  public static final class Options {
    private String name = "java";
    private String token;
    private SSLContext tls;
    private double upstreamR = 1;
    private long bufferBytes = 16 << 20;
    private Duration timeout = Duration.ofSeconds(30);
    private Consumer<Rejection> onRejected = Producer::log;

    /** Begins the producer's name. A random part follows, as a name stands for one stream. */
    public Options name(String name) {
      this.name = name;
      return this;
    }

    public Options token(String token) {
      this.token = token;
      return this;
    }

    /** Turns TLS on, and says whom to trust. */
    public Options tls(SSLContext tls) {
      this.tls = tls;
      return this;
    }

    /** Keeps 1 in this many non-clicks, at random, and tells the daemon so. */
    public Options upstreamR(double upstreamR) {
      if (!(upstreamR >= 1)) {
        throw new IllegalArgumentException(
            "upstreamR is " + upstreamR + ", but 1 in 10 is written 10");
      }
      this.upstreamR = upstreamR;
      return this;
    }

    /** Bounds the lines that await an acknowledgement. */
    public Options bufferBytes(long bufferBytes) {
      this.bufferBytes = bufferBytes;
      return this;
    }

    /** How long the daemon may keep the producer waiting before it reconnects. */
    public Options timeout(Duration timeout) {
      this.timeout = timeout;
      return this;
    }

    /** It runs on the background thread, so it must not wait for the producer. */
    public Options onRejected(Consumer<Rejection> onRejected) {
      this.onRejected = onRejected;
      return this;
    }
  }

  private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  private final double upstreamR;
  private final Backlog backlog;

  public Producer(String host, int port) {
    this(host, port, new Options());
  }

  /** It connects when there is something to send. */
  public Producer(String host, int port, Options options) {
    upstreamR = options.upstreamR;
    backlog = new Backlog(options.bufferBytes);
    String name = options.name + "-" + UUID.randomUUID();
    new Courier(
            backlog,
            host,
            port,
            name,
            options.token,
            options.tls,
            options.timeout,
            options.onRejected)
        .start();
  }

  private static void log(Rejection rejection) {
    System.getLogger("clickodds")
        .log(
            System.Logger.Level.WARNING,
            "rejected (" + rejection.reason() + "): " + rejection.line());
  }

  /** Queues an event, unless it is a non-click that thinning drops. */
  public void send(Event event, Duration timeout) throws IOException {
    if (event.clicked() || ThreadLocalRandom.current().nextDouble() * upstreamR < 1) {
      backlog.add(Wire.eventLine(event, upstreamR), timeout);
    }
  }

  public void send(Event event) throws IOException {
    send(event, FOREVER);
  }

  /**
   * Queues an impression. It is never thinned, since each model has its own negatives.
   *
   * @param id by which later outcomes name it, or null
   * @param labels the outcomes that are known so far, such as "win", if any
   */
  public void sendImpression(
      Map<String, ?> features, String id, Map<String, Boolean> labels, Duration timeout)
      throws IOException {
    backlog.add(Wire.impressionLine(features, id, labels), timeout);
  }

  public void sendImpression(Map<String, ?> features, String id, Map<String, Boolean> labels)
      throws IOException {
    sendImpression(features, id, labels, FOREVER);
  }

  /** Queues an outcome, such as "click", of the impression that had this id. */
  public void sendOutcome(String outcome, String id, Duration timeout) throws IOException {
    backlog.add(Wire.outcomeLine(outcome, id), timeout);
  }

  public void sendOutcome(String outcome, String id) throws IOException {
    sendOutcome(outcome, id, FOREVER);
  }

  /** Queues the conversion or click of the impression that had this id. */
  public void sendConversion(String id, Duration timeout) throws IOException {
    backlog.add(Wire.conversionLine(id), timeout);
  }

  public void sendConversion(String id) throws IOException {
    sendConversion(id, FOREVER);
  }

  /** Queues a line in any format that the daemon reads. It is never thinned. */
  public void sendLine(String line, Duration timeout) throws IOException {
    if (line.indexOf('\n') >= 0) {
      throw new IllegalArgumentException("a line cannot contain a newline");
    }
    backlog.add((line + "\n").getBytes(StandardCharsets.UTF_8), timeout);
  }

  public void sendLine(String line) throws IOException {
    sendLine(line, FOREVER);
  }

  /** Waits until the daemon has acknowledged everything queued before the call. */
  public void flush(Duration timeout) throws IOException {
    backlog.flush(timeout);
  }

  public void flush() throws IOException {
    flush(FOREVER);
  }

  /** Waits for every line to be acknowledged, and stops the producer even if that fails. */
  public void close(Duration timeout) throws IOException {
    backlog.close(timeout);
  }

  /** Waits for up to 30 s. */
  @Override
  public void close() throws IOException {
    close(Duration.ofSeconds(30));
  }
}
