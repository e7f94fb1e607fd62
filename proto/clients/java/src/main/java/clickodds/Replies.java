package clickodds;

import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Reads the daemon's answers to queries. Keys that a later daemon may add are left out. */
final class Replies {
  private Replies() {}

  /** Completes the answer with what {@code read} makes of the response, or with why it cannot. */
  static <T> void settle(
      HttpResponse<byte[]> response, Function<Map<?, ?>, T> read, CompletableFuture<T> answer) {
    if (response.statusCode() != 200) {
      answer.completeExceptionally(new QueryException(response.statusCode(), detail(response)));
      return;
    }
    try {
      answer.complete(read.apply(Json.parseObject(response.body())));
    } catch (IOException | RuntimeException fault) {
      answer.completeExceptionally(new IOException("the answer is broken: " + fault, fault));
    }
  }

  private static String detail(HttpResponse<byte[]> response) {
    try {
      return Json.parseObject(response.body()).get("detail") instanceof String detail
          ? detail
          : "no reason was given";
    } catch (IOException notJson) {
      return "the answer is not the daemon's"; // It may be a proxy's.
    }
  }

  static Prediction prediction(Map<?, ?> reply, int count) {
    double[] p = numbers(reply.get("p"));
    if (p.length != count) {
      throw new IllegalArgumentException("it does not have one p for each item");
    }
    Object logitSd = reply.get("logit_sd");
    return new Prediction(
        p, version(reply), isWarm(reply), logitSd == null ? null : numbers(logitSd));
  }

  static Map<String, Prediction> predictions(Map<?, ?> reply, List<String> names, int count) {
    Map<?, ?> models = (Map<?, ?>) reply.get("models");
    Map<String, Prediction> predictions = new LinkedHashMap<>();
    names.forEach(name -> predictions.put(name, prediction((Map<?, ?>) models.get(name), count)));
    return predictions;
  }

  static Explanation explanation(Map<?, ?> reply) {
    List<Explanation.Contribution> parts =
        ((List<?>) reply.get("contributions"))
            .stream().map(part -> contribution((Map<?, ?>) part)).toList();
    return new Explanation(
        number(reply, "p"),
        number(reply, "q"),
        number(reply, "r"),
        number(reply, "bias"),
        parts,
        version(reply),
        isWarm(reply));
  }

  private static Explanation.Contribution contribution(Map<?, ?> part) {
    return new Explanation.Contribution(
        (String) part.get("field"),
        (String) part.get("value"),
        number(part, "x"),
        number(part, "weight"),
        number(part, "contribution"));
  }

  private static double[] numbers(Object list) {
    return ((List<?>) list).stream().mapToDouble(x -> ((Number) x).doubleValue()).toArray();
  }

  private static double number(Map<?, ?> object, String key) {
    return ((Number) object.get(key)).doubleValue();
  }

  private static long version(Map<?, ?> reply) {
    return ((Number) reply.get("model_version")).longValue();
  }

  private static boolean isWarm(Map<?, ?> reply) {
    return !Boolean.FALSE.equals(reply.get("warm"));
  }
}
