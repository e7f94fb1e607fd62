package clickodds;

import com.sun.jna.Pointer;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;

/**
 * Gives the daemon's probabilities without asking it, through libclickodds. Any thread may use it.
 * Close it when it is no longer needed, since its weights are outside the Java heap.
 */
public final class Model implements AutoCloseable {
  /** For following a learner. Each has a default. */
  public static final class Options {
    private String token;
    private Path caFile;
    private Duration timeout = Duration.ofSeconds(30);

    /** It needs the role {@code query}. */
    public Options token(String token) {
      this.token = token;
      return this;
    }

    /** A PEM file of authorities to trust instead of the system's. */
    public Options caFile(Path caFile) {
      this.caFile = caFile;
      return this;
    }

    /** How long to wait for the first version. With zero, queries fail until it has come. */
    public Options timeout(Duration timeout) {
      this.timeout = timeout;
      return this;
    }
  }

  private final Pointer handle; // Only a thread that holds this object's lock may use it.
  private final Deque<Scorer> idle = new ConcurrentLinkedDeque<>();
  private volatile boolean closed;

  private Model(Pointer handle, byte[] error) throws IOException {
    if (handle == null) {
      throw new IOException(Library.text(error));
    }
    this.handle = handle;
  }

  /** Reads a model file. */
  public static Model open(Path file) throws IOException {
    Library.load();
    byte[] error = new byte[Library.ERROR_BYTES];
    return new Model(Library.open(file.toString(), error), error);
  }

  /** Keeps up with a learner in the background, and keeps answering while that is away. */
  public static Model follow(String url) throws IOException {
    return follow(url, new Options());
  }

  /** Throws a {@link SocketTimeoutException}, with the reason, if no version comes in time. */
  public static Model follow(String url, Options options) throws IOException {
    Library.load();
    byte[] error = new byte[Library.ERROR_BYTES];
    String caFile = options.caFile == null ? null : options.caFile.toString();
    Model model = new Model(Library.follow(url, options.token, caFile, error), error);
    double seconds = TimeUnit.NANOSECONDS.convert(options.timeout) / 1e9;
    if (seconds > 0 && Library.waitFor(model.handle, seconds, error) != 0) {
      model.close();
      throw new SocketTimeoutException(Library.text(error));
    }
    return model;
  }

  /** As {@link Client#predict}. */
  public Prediction predict(Map<String, ?> shared, List<? extends Map<String, ?>> items)
      throws QueryException {
    return predictBatch(shared, Wire.atLeastOne(items));
  }

  /** As {@link Client#predictBatch}. */
  public Prediction predictBatch(Map<String, ?> shared, List<? extends Map<String, ?>> items)
      throws QueryException {
    return withScorer(scorer -> scorer.score(Wire.batchBody(shared, items, false), false));
  }

  /** As {@link Client#predictWithUncertainty}. */
  public Prediction predictWithUncertainty(
      Map<String, ?> shared, List<? extends Map<String, ?>> items) throws QueryException {
    return withScorer(scorer -> scorer.score(Wire.batchBody(shared, items, true), true));
  }

  /** Gives one p for each item, several times as fast as the calls that take maps. */
  public Prediction score(Query query) throws QueryException {
    return withScorer(scorer -> scorer.score(query));
  }

  /** Seconds since the learner had these weights, or since the file was written. */
  public synchronized double staleness() {
    requireOpen();
    return Library.staleness(handle, null);
  }

  /** Why the model is not keeping up with the learner, if it is not. */
  public synchronized Optional<String> trouble() {
    requireOpen();
    byte[] trouble = new byte[Library.ERROR_BYTES];
    Library.staleness(handle, trouble);
    return Optional.of(Library.text(trouble)).filter(text -> !text.isEmpty());
  }

  /** How recent queries differ from the events that the model has learned, if they do. */
  public synchronized Optional<String> skew() throws QueryException {
    requireOpen();
    byte[] how = new byte[Library.ERROR_BYTES];
    if (Library.skew(handle, how) < 0) {
      throw new QueryException(500, Library.text(how));
    }
    return Optional.of(Library.text(how)).filter(text -> !text.isEmpty());
  }

  /** Queries that have begun still get their answers. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      Library.close(handle);
    }
    for (Scorer scorer = idle.poll(); scorer != null; scorer = idle.poll()) {
      scorer.free();
    }
  }

  private interface Scoring {
    Prediction with(Scorer scorer) throws QueryException;
  }

  private Prediction withScorer(Scoring scoring) throws QueryException {
    Scorer scorer = idle.poll();
    if (scorer == null) {
      scorer = newScorer();
    }
    try {
      return scoring.with(scorer);
    } finally {
      idle.push(scorer);
      if (closed) {
        close();
      }
    }
  }

  private synchronized Scorer newScorer() throws QueryException {
    requireOpen();
    return new Scorer(handle);
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("the model is closed");
    }
  }
}
