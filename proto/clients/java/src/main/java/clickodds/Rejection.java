package clickodds;

/** One line that the daemon would not learn from. The stream goes on. */
public record Rejection(String line, String reason) {}
