package clickodds;

import java.io.IOException;

/** The answer to a query that was not taken. */
public final class QueryException extends IOException {
  private static final long serialVersionUID = 1;

  private final int status;
  private final String detail;

  QueryException(int status, String detail) {
    super("status " + status + ": " + detail);
    this.status = status;
    this.detail = detail;
  }

  /** As in HTTP, also from a {@link Model}. */
  public int status() {
    return status;
  }

  public String detail() {
    return detail;
  }
}
