package clickodds;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The bytes that the daemon reads. proto/vectors pins them. */
final class Wire {
  private Wire() {}

  static byte[] eventLine(Event event, double upstreamR) {
    Map<String, Object> line = new HashMap<>();
    line.put("label", event.clicked() ? 1 : 0);
    line.put("features", event.features());
    if (event.id() != null) {
      line.put("id", event.id());
    }
    if (event.weight() != 1) {
      line.put("weight", event.weight());
    }
    if (upstreamR > 1) {
      line.put("upstream_r", upstreamR);
    }
    return Json.line(line);
  }

  static byte[] impressionLine(Map<String, ?> features, String id, Map<String, Boolean> labels) {
    Map<String, Object> line = new HashMap<>(Map.of("features", features));
    if (id != null) {
      line.put("id", id);
    }
    if (!labels.isEmpty()) {
      Map<String, Integer> numbers = new HashMap<>();
      labels.forEach((outcome, happened) -> numbers.put(outcome, happened ? 1 : 0));
      line.put("labels", numbers);
    }
    return Json.line(line);
  }

  static byte[] outcomeLine(String outcome, String id) {
    return Json.line(Map.of("outcome", outcome, "id", id));
  }

  static byte[] helloLine(String producer, long first, String token) {
    Map<String, Object> hello =
        new HashMap<>(Map.of("version", 1, "producer", producer, "first", first));
    if (token != null) {
      hello.put("token", token);
    }
    return Json.line(Map.of("hello", hello));
  }

  static byte[] conversionLine(String id) {
    return Json.line(Map.of("conversion", id));
  }

  static byte[] batchBody(
      Map<String, ?> shared, List<? extends Map<String, ?>> items, boolean uncertainty) {
    return Json.line(
        uncertainty
            ? Map.of("shared", shared, "items", items, "uncertainty", true)
            : Map.of("shared", shared, "items", items));
  }

  /** Without items, the shared features are scored alone. */
  static List<? extends Map<String, ?>> atLeastOne(List<? extends Map<String, ?>> items) {
    return items.isEmpty() ? List.of(Map.<String, Object>of()) : items;
  }

  static byte[] explainBody(Map<String, ?> features) {
    return Json.line(Map.of("features", features));
  }
}
