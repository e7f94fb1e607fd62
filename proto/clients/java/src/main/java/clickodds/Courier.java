package clickodds;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/**
 * The thread that delivers a backlog, in order and exactly once. It connects and reads the replies,
 * and each connection has a second thread that writes.
 */
final class Courier extends Thread {
  private static final long MIN_BACKOFF_MILLIS = 20;
  private static final long MAX_BACKOFF_MILLIS = 2000;
  private static final int MILLIS_BETWEEN_CHECKS = 100;

  private final Backlog backlog;
  private final String host;
  private final int port;
  private final String producer;
  private final String token;
  private final SSLContext tls;
  private final Duration timeout;
  private final Consumer<Rejection> onRejected;
  private long reported; // The last line passed to onRejected.

  Courier(
      Backlog backlog,
      String host,
      int port,
      String producer,
      String token,
      SSLContext tls,
      Duration timeout,
      Consumer<Rejection> onRejected) {
    super(producer);
    setDaemon(true);
    this.backlog = backlog;
    this.host = host;
    this.port = port;
    this.producer = producer;
    this.token = token;
    this.tls = tls;
    this.timeout = timeout;
    this.onRejected = onRejected;
  }

  @Override
  public void run() {
    try {
      for (long backoff = MIN_BACKOFF_MILLIS; backlog.awaitLines(); ) {
        long acked = backlog.acked();
        try {
          converse();
        } catch (IOException failure) {
          if (failure instanceof RefusedException
              || failure.getCause() instanceof CertificateException) {
            backlog.stop(failure);
          }
          backlog.noteOutage(failure);
        }
        backoff =
            backlog.acked() > acked
                ? MIN_BACKOFF_MILLIS
                : Math.min(2 * backoff, MAX_BACKOFF_MILLIS);
        // The jitter keeps a fleet of producers from returning all at once.
        Thread.sleep(ThreadLocalRandom.current().nextLong(backoff / 2, backoff));
      }
    } catch (InterruptedException | RuntimeException | Error failure) {
      backlog.stop(new IOException("the producer has stopped: " + failure, failure));
    }
  }

  private void converse() throws IOException, InterruptedException {
    Thread writer = null;
    // Closing the socket under TLS ends a write that is stuck, where closing TLS would wait for it.
    try (Socket plain = new Socket(Proxy.NO_PROXY)) {
      Socket socket = connect(plain);
      backlog.rewind();
      OutputStream out = new BufferedOutputStream(socket.getOutputStream(), 1 << 16);
      out.write(Wire.helloLine(producer, backlog.acked() + 1, token));
      out.flush();

      socket.setSoTimeout(MILLIS_BETWEEN_CHECKS);
      ByteArrayOutputStream reply = new ByteArrayOutputStream();
      byte[] buffer = new byte[1 << 14];
      while (!backlog.isStopped()) {
        int count = readSome(socket.getInputStream(), buffer);
        for (int i = 0; i < count; i++) {
          reply.write(buffer[i]);
          if (buffer[i] != '\n') {
            continue;
          }
          if (handle(Json.parseObject(reply.toByteArray())) && writer == null) {
            writer = new Thread(() -> write(out), producer + "-writer");
            writer.start();
          }
          reply.reset();
        }
      }
    } finally {
      if (writer != null) {
        writer.interrupt();
        writer.join();
      }
    }
  }

  private Socket connect(Socket plain) throws IOException {
    int millis =
        (int) Math.min(Math.max(TimeUnit.MILLISECONDS.convert(timeout), 1), Integer.MAX_VALUE);
    plain.connect(new InetSocketAddress(host, port), millis);
    plain.setTcpNoDelay(true);
    plain.setSoTimeout(millis);
    if (tls == null) {
      return plain;
    }
    SSLSocket secure = (SSLSocket) tls.getSocketFactory().createSocket(plain, host, port, true);
    SSLParameters parameters = secure.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS"); // It checks the host's name.
    secure.setSSLParameters(parameters);
    secure.startHandshake();
    return secure;
  }

  /** Returns 0 if nothing has come yet, but there is still time. */
  private int readSome(InputStream in, byte[] buffer) throws IOException {
    try {
      int count = in.read(buffer);
      if (count < 0) {
        throw new EOFException("the connection ended");
      }
      return count;
    } catch (SocketTimeoutException quiet) {
      if (backlog.hasWaitedFor(timeout)) {
        throw new SocketTimeoutException("the daemon does not answer");
      }
      return 0;
    }
  }

  private void write(OutputStream out) {
    try {
      while (true) {
        for (byte[] line : backlog.takeUnsent()) {
          out.write(line);
        }
        out.flush();
      }
    } catch (IOException | InterruptedException ended) {
      // The reader finds out too, and first reads the daemon's reason if it gave one.
    }
  }

  /** Returns whether the reply was the answer to the hello. */
  private boolean handle(Map<?, ?> reply) throws IOException {
    backlog.noteReply();
    Object error = reply.get("error");
    if (reply.get("resume") instanceof Number line) {
      backlog.acknowledge(line.longValue());
      return true;
    }
    if (reply.get("ack") instanceof Number line) {
      backlog.acknowledge(line.longValue());
    } else if (reply.get("line") instanceof Number line) {
      reject(line.longValue(), String.valueOf(error));
    } else if (Boolean.TRUE.equals(reply.get("retry"))) {
      throw new IOException("the daemon hung up: " + error);
    } else if (error != null) {
      throw new RefusedException(error.toString());
    }
    return false;
  }

  /** Reports a line once, although the daemon rejects it again if it is resent. */
  private void reject(long number, String reason) {
    byte[] line = backlog.sentLine(number);
    if (line != null && number > reported) {
      reported = number;
      onRejected.accept(
          new Rejection(new String(line, 0, line.length - 1, StandardCharsets.UTF_8), reason));
    }
  }
}
