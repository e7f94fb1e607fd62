package clickodds;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** A producer's lines that are not acknowledged. They count from 1. Any thread may call it. */
final class Backlog {
  private final long limit;
  private final List<byte[]> lines = new ArrayList<>();
  private long dropped; // The lines before the first of that list.
  private long acked;
  private long sent;
  private long bytes;
  private long waitingSince; // For a word from the daemon, by System.nanoTime.
  private IOException outage; // Why the daemon cannot be reached, while it cannot.
  private IOException stopped;

  Backlog(long limit) {
    this.limit = limit;
  }

  synchronized void add(byte[] line, Duration timeout) throws IOException {
    await(() -> stopped == null && bytes <= Math.max(limit - line.length, 0), timeout);
    if (bytes == 0) {
      waitingSince = System.nanoTime();
    }
    if (sent == last()) { // Otherwise the background threads are already awake.
      notifyAll();
    }
    lines.add(line);
    bytes += line.length;
  }

  synchronized void flush(Duration timeout) throws IOException {
    long goal = last();
    await(() -> acked >= goal, timeout);
  }

  synchronized void close(Duration timeout) throws IOException {
    try {
      await(() -> bytes == 0, timeout);
    } finally {
      stop(new IOException("the producer is closed"));
    }
  }

  private long last() {
    return dropped + lines.size();
  }

  private void await(BooleanSupplier ready, Duration timeout) throws IOException {
    long start = System.nanoTime();
    while (!ready.getAsBoolean()) {
      if (stopped != null) {
        throw stopped;
      }
      long left = TimeUnit.NANOSECONDS.convert(timeout) - (System.nanoTime() - start);
      if (left <= 0) {
        IOException late =
            new SocketTimeoutException(last() - acked + " lines are not acknowledged");
        late.initCause(outage);
        throw late;
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException interruption) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("the wait for the daemon was interrupted");
      }
    }
  }

  // The rest is for the background threads.

  /** The next call of the producer throws the reason. */
  synchronized void stop(IOException reason) {
    if (stopped == null) {
      stopped = reason;
    }
    notifyAll();
  }

  synchronized boolean isStopped() {
    return stopped != null;
  }

  synchronized void noteOutage(IOException reason) {
    outage = reason;
  }

  /** Returns false once the producer has stopped. */
  synchronized boolean awaitLines() throws InterruptedException {
    while (bytes == 0 && stopped == null) {
      wait();
    }
    return stopped == null;
  }

  synchronized long acked() {
    return acked;
  }

  /** Makes every line unsent, for a new connection. */
  synchronized void rewind() {
    sent = acked;
    noteReply();
  }

  synchronized void noteReply() {
    waitingSince = System.nanoTime();
  }

  synchronized boolean hasWaitedFor(Duration timeout) {
    return bytes > 0 && System.nanoTime() - waitingSince > TimeUnit.NANOSECONDS.convert(timeout);
  }

  /** Waits until there are some. */
  synchronized List<byte[]> takeUnsent() throws InterruptedException {
    while (sent == last()) {
      wait();
    }
    List<byte[]> unsent = List.copyOf(lines.subList((int) (sent - dropped), lines.size()));
    sent = last();
    return unsent;
  }

  synchronized void acknowledge(long line) throws RefusedException {
    if (line < acked || line > last()) {
      throw new RefusedException(
          "the daemon is at line " + line + ", outside " + acked + " to " + last());
    }
    for (; acked < line; acked++) {
      bytes -= lines.set((int) (acked - dropped), null).length;
    }
    sent = Math.max(sent, acked);
    if (acked - dropped > lines.size() / 2) {
      lines.subList(0, (int) (acked - dropped)).clear();
      dropped = acked;
    }
    outage = null;
    notifyAll();
  }

  /** Null unless that line has been sent, and is not acknowledged. */
  synchronized byte[] sentLine(long line) {
    return line > acked && line <= sent ? lines.get((int) (line - 1 - dropped)) : null;
  }
}
