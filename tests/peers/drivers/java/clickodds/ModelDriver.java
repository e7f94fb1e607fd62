package clickodds;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The driver's commands for a {@link Model}. */
final class ModelDriver {
  private final Driver.Fields settings;
  private Model model;

  ModelDriver(Driver.Fields settings) {
    this.settings = settings;
  }

  Object run(Driver.Fields command) throws IOException {
    switch (command.text("do")) {
      case "open" -> model = Model.open(Path.of(command.text("line")));
      case "follow" -> {
        Path ca = settings.text("ca") == null ? null : Path.of(settings.text("ca"));
        Model.Options options = new Model.Options().token(settings.text("token")).caFile(ca);
        model = Model.follow(settings.text("url"), options.timeout(command.timeout()));
      }
      case "model_close" -> model.close();
      default -> {
        return ask(command);
      }
    }
    return null;
  }

  private Object ask(Driver.Fields command) throws IOException {
    Map<String, ?> shared = command.object("shared");
    List<Map<String, ?>> items = command.list("items");
    int count = (int) command.number("count", 0);
    Object[][] pairs = pairsOf(shared, items);
    Query query = new Query();
    return switch (command.text("do")) {
      case "model_predict" -> Driver.json(model.predict(shared, items));
      case "model_uncertainty" -> Driver.json(model.predictWithUncertainty(shared, items));
      case "model_score" -> Driver.json(model.score(fill(query, pairs)));
      case "model_trouble" -> model.trouble().orElse(null);
      case "model_skew" -> model.skew().orElse(null);
      case "model_race" ->
          IntStream.range(0, 4 * count).parallel().mapToObj(i -> answer(pairs)).distinct().count();
      case "time_filled" -> {
        fill(query, pairs);
        yield cpuSeconds(count, () -> model.score(query));
      }
      case "time_score" -> cpuSeconds(count, () -> model.score(fill(query, pairs)));
      default -> cpuSeconds(count, () -> model.predict(shared, items));
    };
  }

  private String answer(Object[][] pairs) {
    try {
      return Arrays.toString(model.score(fill(new Query(), pairs)).p());
    } catch (QueryException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Fields and values by turns: the shared ones, and then each item's. */
  private static Object[][] pairsOf(Map<String, ?> shared, List<Map<String, ?>> items) {
    List<Map<String, ?>> all = new ArrayList<>(List.of(shared));
    all.addAll(items);
    Object[][] pairs = new Object[all.size()][];
    for (int i = 0; i < pairs.length; i++) {
      List<Object> list = new ArrayList<>();
      all.get(i).forEach((field, value) -> list.addAll(List.of(field, value)));
      pairs[i] = list.toArray();
    }
    return pairs;
  }

  private static Query fill(Query query, Object[][] all) {
    query.clear();
    for (Object[] pairs : all) {
      if (pairs != all[0]) {
        query.item();
      }
      for (int i = 0; i < pairs.length; i += 2) {
        String field = (String) pairs[i];
        if (pairs[i + 1] instanceof String value) {
          query.add(field, value);
        } else if (pairs[i + 1] instanceof Integer whole) {
          query.add(field, whole.longValue());
        } else if (pairs[i + 1] instanceof Number number) {
          query.add(field, number.doubleValue());
        } else if (pairs[i + 1] instanceof Map<?, ?> amounts) {
          amounts.forEach((name, x) -> query.add(field, (String) name, ((Number) x).floatValue()));
        }
      }
    }
    return query;
  }

  private interface Job {
    void run() throws QueryException;
  }

  /** This thread's time for one job. */
  private static double cpuSeconds(int count, Job job) throws QueryException {
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    for (int i = 0; i < count; i++) {
      job.run();
    }
    return (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / 1e9 / count;
  }
}
