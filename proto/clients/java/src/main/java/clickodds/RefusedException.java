package clickodds;

import java.io.IOException;

/** The daemon will not take this stream, as with a wrong token. The producer has stopped. */
public final class RefusedException extends IOException {
  private static final long serialVersionUID = 1;

  RefusedException(String message) {
    super(message);
  }
}
