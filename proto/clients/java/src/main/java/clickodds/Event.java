package clickodds;

import java.util.Map;

/**
 * An ad that was shown, and whether it was clicked.
 *
 * @param id may be null
 * @param weight how many events this one stands for
 */
public record Event(boolean clicked, Map<String, ?> features, String id, double weight) {
  public Event(boolean clicked, Map<String, ?> features) {
    this(clicked, features, null, 1);
  }
}
