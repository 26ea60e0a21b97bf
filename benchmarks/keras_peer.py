"""The peer: networks trained by Keras `fit`, and tuned by Optuna's TPE with pruning."""

import keras
import numpy as np
import optuna

import ssa_lib as ssa

EPOCHS = 30


def plain_task(frame, target, **options):
    """The scaled rows, space and origins of the published recipe, for both sides."""
    return ssa.Forecaster(target, recipe="plain", **options).check(frame)


def published(params, input_shape, horizon):
    """The LSTM or CNN-LSTM of the papers."""
    layers = [keras.Input(input_shape)]
    if "filters" in params:
        shape = (params["filters"], params["kernel"])
        layers.append(keras.layers.Conv1D(*shape, padding="causal", activation="tanh"))
        layers.append(keras.layers.MaxPooling1D(2))
    layers.append(keras.layers.LSTM(params["units"]))
    layers.append(keras.layers.Dropout(params["dropout"]))
    layers.append(keras.layers.Dense(horizon))
    return keras.Sequential(layers)


def arrays(task, part, params):
    """The windows and targets that the kit's own network would get from `part`."""
    member = task.usual_member()
    member.params |= params
    examples = part.examples(member)
    windows, _ = examples.x[:]
    complete = np.isfinite(examples.y).all(axis=1)
    return windows[complete], examples.y[complete]


def fit(build, params, training, validation, epochs, callbacks=()):
    """Build, compile and fit one network, validating after each epoch."""
    keras.backend.clear_session()
    x, y = training
    model = build(params, x.shape[1:], y.shape[1])
    model.compile(keras.optimizers.Adam(params["learning_rate"]), "mse")
    options = {"verbose": 0, "callbacks": list(callbacks)}
    model.fit(x, y, params["batch_size"], epochs, validation_data=validation, **options)
    return model


def search(task, build, space, n_trials):
    """The study, whose values are validation RMSEs, and the best trial's network."""
    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner())
    (fold,) = task.validation_folds(quick=False)
    keras.utils.set_random_seed(0)
    best_network = None
    for _ in range(n_trials):
        trial = study.ask(space)
        _, unit = fold.held_out.offset_and_unit(trial.params)

        def report(epoch, logs, trial=trial, unit=unit):
            trial.report(unit * logs["val_loss"] ** 0.5, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        callbacks = [
            keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True),
            keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=3, min_delta=0),
            keras.callbacks.LambdaCallback(on_epoch_end=report),
        ]
        parts = [arrays(task, part, trial.params) for part in fold]
        try:
            network = fit(build, trial.params, *parts, EPOCHS, callbacks)
        except optuna.TrialPruned:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            continue
        losses = network.history.history["val_loss"]
        trial.set_user_attr("epochs", int(np.argmin(losses)) + 1)
        study.tell(trial, unit * min(losses) ** 0.5)
        if study.best_trial.number == trial.number:
            best_network = network
    return study, best_network


def rmse_on_test_part(task, network, params, test):
    """`test` must have the scales and the base that the network was trained with."""
    windows, _ = test.windows(params)[:]
    offset, unit = test.offset_and_unit(params)
    forecasts = offset + unit * network.predict(windows, verbose=0)
    return ssa.score(task.actual("test"), np.maximum(forecasts, test.floor))["rmse"]
